import { defaultGrpcRetryOptions, makeGrpcRetryInterceptor } from '@temporalio/client';
import { GRPC } from './errors';

type Interceptor = ReturnType<typeof makeGrpcRetryInterceptor>;
type Call = ReturnType<Parameters<Interceptor>[1]>;

/** With the default ten tries, a server that has gone is reported only after twenty seconds. */
const RETRIES = defaultGrpcRetryOptions({ maxAttempts: 6 });

type Status = Parameters<typeof RETRIES.retryableDecider>[1];

function callThatEnds(status: Status): Call {
  const call: Partial<Call> = {
    start: (_metadata, listener) => listener?.onReceiveStatus?.(status),
    sendMessage: () => undefined,
    halfClose: () => undefined,
  };
  return call as Call;
}

/**
 * Temporal's own retries, made safe against `close`. They run from a timer, where a connection that was closed
 * meanwhile throws past every caller and ends the process.
 */
export const retrying: Interceptor = (options, nextCall) => {
  let failure: Status | undefined;
  const retry = makeGrpcRetryInterceptor({
    ...RETRIES,
    retryableDecider: (attempt, status) => RETRIES.retryableDecider(attempt, (failure = status)),
  });
  return retry(options, (attempt) => {
    try {
      return nextCall(attempt);
    } catch (error) {
      if (!failure) throw error;
      return callThatEnds({ ...failure, code: GRPC.cancelled });
    }
  });
};
