// The table in which a job's workers and operators meet.
import type { Command } from "commander";
import type { Ledger } from "segscan/jobs";
import { nonEmpty } from "../arguments.ts";
import type { SourceFlags } from "../flags.ts";
import { connectToTable, forOtherTable } from "../source.ts";

export interface LedgerFlags extends SourceFlags {
  ledger: string;
  ledgerProfile?: string;
  ledgerRegion?: string;
  ledgerEndpointUrl?: string;
}

/** Adds a command whose first argument is a job's name. */
export function addJobCommand(job: Command, name: string, description: string): Command {
  return job
    .command(name)
    .description(description)
    .argument("<job>", "the job's name", nonEmpty)
    .optionsGroup("Ledger:")
    .option("--ledger <table>", "its name or ARN", nonEmpty, "segscan-jobs")
    .option("--ledger-profile <name>", "default: --profile", nonEmpty)
    .option("--ledger-region <name>", "default: --region", nonEmpty)
    .option("--ledger-endpoint-url <url>", "default: --endpoint-url", nonEmpty);
}

export async function openLedger(flags: LedgerFlags): Promise<Ledger> {
  const own = {
    profile: flags.ledgerProfile,
    region: flags.ledgerRegion,
    endpointUrl: flags.ledgerEndpointUrl,
  };
  const { options } = await connectToTable(flags.ledger, forOtherTable(flags.ledger, flags, own));
  const { dynamoLedger } = await import("segscan/jobs");
  return dynamoLedger({ ...options, TableName: flags.ledger });
}
