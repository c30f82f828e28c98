import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createSecureServer, type Http2Session, type IncomingHttpHeaders } from 'node:http2';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { tempFolder } from '../support/folders';

/** An authority, and a server's and a client's certificate that it signed. */
function makeCertificates() {
  const cwd = tempFolder();
  const make = (name: string, more: string) => {
    const key = `-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout ${name}.key`;
    const command = `req -x509 ${key} -out ${name}.pem -days 2 -subj /CN=${name} ${more}`;
    execFileSync('openssl', command.trim().split(' '), { cwd, stdio: 'pipe' });
  };
  const signed = '-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE';
  make('ca', '');
  make('server', `${signed} -addext subjectAltName=DNS:localhost`);
  make('client', `${signed} -addext extendedKeyUsage=clientAuth`);
  return (file: string) => join(cwd, file);
}

/** Stands before a Temporal server as a company's gateway or Temporal Cloud does: it ends TLS and refuses some calls. */
export async function startGateway(upstream: string, { mutual }: { mutual: boolean }) {
  const file = makeCertificates();
  const [ca, cert, key] = ['ca.pem', 'server.pem', 'server.key'].map((name) => readFileSync(file(name)));
  const server = createSecureServer({ ca, cert, key, requestCert: mutual });
  const onward = connect(`http://${upstream}`).on('error', () => undefined);
  const sessions: Http2Session[] = [onward];
  const calls: { method: string; authorization?: string }[] = [];
  const rules: { deny?: RegExp } = {};

  server.on('session', (session) => sessions.push(session));
  server.on('stream', (inbound, headers) => {
    const method = headers[':path']!;
    calls.push({ method, authorization: headers.authorization });
    inbound.on('error', () => undefined);
    if (rules.deny?.test(method)) {
      const refusal = { 'content-type': 'application/grpc', 'grpc-status': 7, 'grpc-message': 'Request unauthorized.' };
      return inbound.resume().respond(refusal, { endStream: true });
    }
    const outbound = onward.request({ ...headers, ':scheme': 'http' });
    let trailers: IncomingHttpHeaders = {};
    outbound.on('error', () => inbound.destroy()).on('trailers', (sent) => (trailers = sent));
    outbound.on('response', (response) => {
      if (inbound.destroyed) return;
      if (response['grpc-status']) return inbound.respond(response, { endStream: true });
      inbound.respond(response, { waitForTrailers: true });
      outbound.pipe(inbound.on('wantTrailers', () => inbound.sendTrailers(trailers)));
    });
    inbound.on('close', () => outbound.destroy()).pipe(outbound);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    calls,
    rules,
    /** How a client reaches it and knows it. */
    env: {
      TEMPORAL_ADDRESS: `127.0.0.1:${(server.address() as AddressInfo).port}`,
      TEMPORAL_TLS_SERVER_CA_CERT_PATH: file('ca.pem'),
      TEMPORAL_TLS_SERVER_NAME: 'localhost',
    },
    clientCertificate: {
      TEMPORAL_TLS_CLIENT_CERT_PATH: file('client.pem'),
      TEMPORAL_TLS_CLIENT_KEY_PATH: file('client.key'),
    },
    close() {
      server.close();
      for (const session of sessions) session.destroy();
    },
  };
}
