import { ApplicationFailure, isGrpcServiceError, ServiceError } from '@temporalio/client';
import type { ServerAddress } from '../host/address';
import { REFUSAL } from '../protocol/names';
import { MatinsError, type Problem, refusal } from '../protocol/problems';

export const GRPC = {
  cancelled: 1,
  invalid: 3,
  deadline: 4,
  notFound: 5,
  exists: 6,
  denied: 7,
  exhausted: 8,
  notNow: 9,
  unavailable: 14,
  unauthenticated: 16,
};

export function grpcCode(error: unknown): number | undefined {
  if (isGrpcServiceError(error)) return error.code;
  return error instanceof Error && error.cause ? grpcCode(error.cause) : undefined;
}

export const isDenied = (error: unknown): boolean =>
  grpcCode(error) === GRPC.denied || grpcCode(error) === GRPC.unauthenticated;

/** gRPC does not say whether nothing listens or the handshake failed, so the advice follows from the settings. */
function adviceOnSilence({ options: { tls } }: ServerAddress): string {
  if (!tls) return 'Start it (`matins up`), or check TEMPORAL_ADDRESS and TEMPORAL_TLS_*.';
  const client =
    typeof tls === 'object' && tls.clientCertPair
      ? 'It may not trust the client certificate.'
      : 'If it asks for a client certificate, set TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH.';
  return `${client} Also check TEMPORAL_ADDRESS, TEMPORAL_TLS_SERVER_CA_CERT_PATH and TEMPORAL_TLS_SERVER_NAME.`;
}

export function unreachable(server: ServerAddress, error: unknown): MatinsError {
  const { address } = server.options;
  return isDenied(error)
    ? refusal(
        'unauthorized',
        `The Temporal server at ${address} refused this client. Check TEMPORAL_API_KEY, TEMPORAL_NAMESPACE and TEMPORAL_TLS_*.`,
      )
    : refusal('unavailable', `The Temporal server at ${address} does not answer. ${adviceOnSilence(server)}`);
}

/** Turns what Temporal throws into a refusal that a person can act on. Anything else is a bug and passes through. */
export function explain({ server }: { server: ServerAddress }, error: unknown): unknown {
  if (error instanceof MatinsError || !(error instanceof Error)) return error;
  if (error.cause instanceof ApplicationFailure && error.cause.type === REFUSAL) {
    return new MatinsError(error.cause.details?.[0] as Problem[]);
  }
  const code = grpcCode(error);
  const detail = error.cause instanceof Error ? error.cause.message : error.message;
  if (
    error.name === 'NamespaceNotFoundError' ||
    (code === GRPC.notFound && /namespace/i.test(detail)) ||
    /search attribute/i.test(detail)
  ) {
    return refusal(
      'unavailable',
      `The namespace "${server.namespace}" is not set up. Run \`matins setup\`, or start a worker.`,
    );
  }
  if (code === GRPC.invalid) return refusal('invalid_input', detail);
  if (code === GRPC.exhausted || code === GRPC.notNow)
    return refusal('unavailable', `The Temporal server at ${server.options.address} would not do it now: ${detail}`);
  return code !== undefined || error instanceof ServiceError ? unreachable(server, error) : error;
}
