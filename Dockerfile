FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
# The prepare script would build, and the source is not here yet.
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && chmod +x dist/src/cli/main.js
# The image has every optional peer, so they become dependencies before the development ones are pruned.
RUN node -e "const p = require('./package.json'); \
  for (const name in p.peerDependencies) p.dependencies[name] = p.devDependencies[name]; \
  for (const part of ['devDependencies', 'peerDependencies', 'peerDependenciesMeta']) delete p[part]; \
  fs.writeFileSync('package.json', JSON.stringify(p, null, 2))" \
  && npm prune --ignore-scripts

FROM node:24-slim
ENV NODE_ENV=production
COPY --from=build /app/package.json /app/LICENSE /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
RUN ln -s /app/dist/src/cli/main.js /usr/local/bin/understudy && install -d -o 1000 -g 1000 /data

# The image's user `node`. By number, so that Kubernetes can tell that it is not root.
USER 1000:1000
WORKDIR /data
EXPOSE 4000
HEALTHCHECK --interval=10s --timeout=5s --start-period=10s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:4000/healthz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
# With no shell or npm in between, SIGTERM reaches the proxy.
ENTRYPOINT ["understudy"]
CMD ["serve", "--host", "0.0.0.0", "--config", "/etc/understudy/understudy.yaml"]
