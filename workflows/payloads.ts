import { DefaultPayloadConverter, type Payload } from '@temporalio/common';

/** Anyone can send a signal by hand. One that cannot be decoded would fail every workflow task from then on. */
class ForgivingConverter extends DefaultPayloadConverter {
  override fromPayload<T>(payload: Payload): T {
    try {
      return super.fromPayload(payload);
    } catch {
      return undefined as T;
    }
  }
}

export const payloadConverter = new ForgivingConverter();
