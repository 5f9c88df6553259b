// Where to send requests and as whom, in the AWS CLI's order: flags, then the environment, then the profile.
// The AWS packages take longer to load than a small scan takes to run, so they are imported only when needed.
import type { ConnectionOptions, CredentialsProvider } from "segscan";
import { Stop, usageError } from "./exit.ts";

export interface ConnectionFlags {
  region?: string | undefined;
  profile?: string | undefined;
  endpointUrl?: string | undefined;
}

export interface Connection {
  options: ConnectionOptions & { region: string; endpoint: string | undefined };
  /** The profile that the credentials come from, if one was named. */
  profile: string | undefined;
}

type Service = "dynamodb" | "s3";
type Settings = Record<string, string | undefined>;

/** As it was at the start, since one connection's settings must not reach another. */
const environment = { ...process.env };
const variable = (name: string) => environment[`AWS_${name}`] || undefined;

/** By profile, so that a command with several connections asks for an MFA code once. */
const signedIn = new Map<string | undefined, CredentialsProvider>();

export async function connect(flags: ConnectionFlags, service: Service = "dynamodb"): Promise<Connection> {
  const usesKeys = !flags.profile && Boolean(variable("ACCESS_KEY_ID") && variable("SECRET_ACCESS_KEY"));
  const profile = flags.profile ?? variable("PROFILE") ?? variable("DEFAULT_PROFILE");
  const givenRegion = flags.region ?? variable("REGION") ?? variable("DEFAULT_REGION");
  const settings = usesKeys && givenRegion && flags.endpointUrl ? {} : await loadProfile(profile, service);
  const isOn = (name: string) => (variable(name.toUpperCase()) ?? settings[name])?.toLowerCase() === "true";

  const region = givenRegion ?? settings.region;
  if (!region) throw usageError("No region. Add --region, set AWS_REGION, or give the profile a region.");
  const ignoresUrls = isOn("ignore_configured_endpoint_urls");
  // The library reads the endpoint variables too, but not the profile that says to ignore them.
  if (ignoresUrls) process.env.AWS_IGNORE_CONFIGURED_ENDPOINT_URLS = "true";
  const configured =
    variable(`ENDPOINT_URL_${service.toUpperCase()}`) ?? variable("ENDPOINT_URL") ?? settings.endpoint_url;
  if (!usesKeys && !signedIn.has(profile)) signedIn.set(profile, await signIn(profile, region));
  return {
    profile: usesKeys ? undefined : profile,
    options: {
      region,
      endpoint: flags.endpointUrl ?? (ignoresUrls ? undefined : configured),
      useFipsEndpoint: isOn("use_fips_endpoint"),
      useDualstackEndpoint: isOn("use_dualstack_endpoint"),
      credentials: usesKeys ? undefined : signedIn.get(profile),
    },
  };
}

/** A profile's settings, with the service's own endpoint in place of the general one. */
async function loadProfile(name: string | undefined, service: Service): Promise<Settings> {
  const { parseKnownFiles } = await import("@smithy/core/config");
  const sections = await parseKnownFiles({});
  const profile = sections[name ?? "default"];
  // The provider chain would go on to the machine's own role, and so read as someone else.
  if (name && !profile) {
    throw usageError(
      `There is no AWS profile "${name}". "aws configure list-profiles" shows those you have.`,
    );
  }
  if (!profile?.services) return profile ?? {};
  const services = sections[`services.${profile.services}`];
  if (!services)
    throw usageError(`The profile names [services ${profile.services}]: add that section to it.`);
  return { ...profile, endpoint_url: services[`${service}.endpoint_url`] ?? profile.endpoint_url };
}

/** Asks once right away, so that a prompt or a failure comes before any output. */
async function signIn(profile: string | undefined, region: string): Promise<CredentialsProvider> {
  const { defaultProvider } = await import("@aws-sdk/credential-provider-node");
  const ignore = () => {};
  const provider = defaultProvider({
    profile,
    parentClientConfig: { region, profile },
    // Without a logger, it warns on the console whenever a profile beats keys in the environment.
    logger: { debug: ignore, info: ignore, warn: ignore, error: ignore },
    mfaCodeProvider: process.stdin.isTTY ? askForMfaCode : undefined,
  });
  await provider().catch((error: Error) => {
    const flag = profile ? ` --profile ${profile}` : "";
    throw new Stop(
      `No AWS credentials: ${error.message}\n` +
        `Run "aws sso login${flag}" or "aws configure${flag}", or choose a profile with --profile.`,
    );
  });
  return provider;
}

async function askForMfaCode(device: string): Promise<string> {
  const { createInterface } = await import("node:readline/promises");
  const terminal = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  return terminal.question(`MFA code for ${device}: `).finally(() => terminal.close());
}
