# Node carries the time zones' rules, so keep this recent. `matins doctor` says when they are old.
FROM node:24.22.3-bookworm-slim AS base

FROM base AS build
WORKDIR /opt/matins
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
RUN node scripts/build.mjs && npm prune --omit=dev --ignore-scripts

# The command line alone: enough for `matins setup` and `matins serve`.
FROM base AS matins
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates git \
  && rm -rf /var/lib/apt/lists/*
WORKDIR /usr/local/lib/node_modules/matins
COPY --from=build /opt/matins/node_modules node_modules
COPY --from=build /opt/matins/package.json /opt/matins/LICENSE ./
COPY --from=build /opt/matins/examples examples
COPY --from=build /opt/matins/dist dist
RUN chmod +x dist/cli.js \
  && ln -s "$PWD/dist/cli.js" /usr/local/bin/matins \
  && install -d -o node -g node -m 700 /var/lib/matins
WORKDIR /home/node
USER 1000:1000
ENTRYPOINT ["matins"]

# Adds the sandbox's tools and the agents. Install whatever else your stages run here.
FROM matins AS worker
USER root
RUN apt-get update \
  && apt-get install -y --no-install-recommends bubblewrap slirp4netns iproute2 openssh-client curl jq ripgrep \
  && rm -rf /var/lib/apt/lists/*
# The very versions that the tests drive.
COPY test/agent-clis/package.json test/agent-clis/package-lock.json /usr/local/lib/agents/
RUN npm ci --prefix /usr/local/lib/agents && npm cache clean --force
ENV PATH=$PATH:/usr/local/lib/agents/node_modules/.bin
COPY --chmod=755 deploy/compose/claim-home.sh /usr/local/bin/claim-home
USER 1000:1000
ENTRYPOINT ["claim-home", "/var/lib/matins", "matins"]
CMD ["worker"]
