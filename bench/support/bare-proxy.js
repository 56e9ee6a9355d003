// The yardstick: a proxy that copies bytes both ways and does nothing else.
import { createServer } from 'node:http';
import { Pool } from 'undici';

const pool = new Pool(process.argv[2]);

class Copier {
  constructor(response) {
    this.response = response;
  }

  onRequestStart() {}

  onResponseStart(_controller, status, { 'content-type': type, 'content-length': length }) {
    this.response.writeHead(
      status,
      length ? ['content-type', type, 'content-length', length] : ['content-type', type],
    );
  }

  onResponseData(_controller, bytes) {
    this.response.write(bytes);
  }

  onResponseEnd() {
    this.response.end();
  }

  onResponseError() {
    this.response.destroy();
  }
}

createServer((request, response) => {
  const chunks = [];
  request
    .on('data', (chunk) => chunks.push(chunk))
    .on('end', () =>
      pool.dispatch({ method: 'POST', path: request.url, body: Buffer.concat(chunks) }, new Copier(response)),
    );
}).listen({ port: Number(process.argv[3]), host: '127.0.0.1', backlog: 8192 });
