# The image of a repository that has mlvchain in its package.json, its chains in chains/, and Fabric's Git export in fabric/.
FROM node:24.13.0-bookworm-slim
# Temporal's native core reads the system's certificates, and the slim image has none.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*
WORKDIR /app
COPY node_modules node_modules
COPY chains chains
COPY fabric fabric
ENV NODE_ENV=production MLVCHAIN_CHAINS=/app/chains PATH=/app/node_modules/.bin:$PATH
USER node
ENTRYPOINT ["mlvchain"]
CMD ["worker"]
