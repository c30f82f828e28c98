/** Publishing cannot work until a person changes something, so a retry is pointless. */
export class PublishRefused extends Error {
  override name = 'PublishRefused';
}
