# Run it with: traefik --configFile traefik.yaml
global: {checkNewVersion: false, sendAnonymousUsage: false}
entryPoints:
  web: {address: "127.0.0.1:8088"}
providers:
  file: {filename: routes.yaml}
