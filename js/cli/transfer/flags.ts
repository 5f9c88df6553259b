// The flags of the commands that move items between tables and locations.
import type { Command } from "commander";
import { nonEmpty } from "../arguments.ts";
import {
  addCapFlags,
  addConnectionFlags,
  addJoinFlags,
  addKeyFlags,
  addOtherFlags,
  addSegmentFlags,
  addSelectionFlags,
  type SourceFlags,
} from "../flags.ts";
import { forOtherTable } from "../source.ts";

export interface TransferFlags extends SourceFlags {
  runId?: string;
  s3Profile?: string;
  s3Region?: string;
  s3EndpointUrl?: string;
  toProfile?: string;
  toRegion?: string;
  toEndpointUrl?: string;
}

export function addRunFlag(command: Command): Command {
  return command
    .optionsGroup("Resuming:")
    .option("--run-id <name>", "keep progress under this name, so that the same line continues", nonEmpty);
}

/** For a command that scans a table into a writer. The flags of `addPlaceFlags` are among them. */
export function addScanFlags(command: Command, places?: { hasSecondTable: boolean }): void {
  addSelectionFlags(command);
  addSegmentFlags(command);
  addCapFlags(command);
  addKeyFlags(command);
  addJoinFlags(command);
  addPlaceFlags(command, places);
}

export function addPlaceFlags(command: Command, { hasSecondTable = false } = {}): void {
  addConnectionFlags(command);
  if (hasSecondTable) {
    command
      .optionsGroup("Second table (default: as the first):")
      .option("--to-profile <name>", "AWS profile", nonEmpty)
      .option("--to-region <name>", "AWS region", nonEmpty)
      .option("--to-endpoint-url <url>", "such as http://127.0.0.1:8000", nonEmpty);
  }
  command
    .optionsGroup("For s3:// locations:")
    .option("--s3-profile <name>", "default: --profile", nonEmpty)
    .option("--s3-region <name>", "default: --region", nonEmpty)
    .option("--s3-endpoint-url <url>", "for R2, MinIO and other compatible stores", nonEmpty);
  addOtherFlags(command);
}

/** The flags as they apply to the second table. */
export function forSecondTable<Flags extends TransferFlags>(table: string, flags: Flags): Flags {
  const own = { profile: flags.toProfile, region: flags.toRegion, endpointUrl: flags.toEndpointUrl };
  return forOtherTable(table, flags, own);
}
