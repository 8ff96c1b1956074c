http:
  middlewares:
    key:
      headers:
        customRequestHeaders: {X-Reach-Key: ""}  # one of REACH_API_KEYS, if any are set
    tenant:  # the agents that one tenant may reach
      headers:
        customRequestHeaders: {X-Reach-Agents: "report_agent,general_agent"}
    ask-router:
      forwardAuth:
        address: http://127.0.0.1:8080/gateway
        forwardBody: true
        # 8 MB, the router's own limit. Traefik sets this much aside for each request that it
        # asks about, and answers 401 above it.
        maxBodySize: 8388608
        maxResponseBodySize: 4096
        authRequestHeaders: [X-Reach-Key, X-Reach-Agents, X-Trace-Id]
        authResponseHeaders: [X-Agent, X-Decision-Id]  # they replace the client's own
    drop-key:
      headers:
        customRequestHeaders: {X-Reach-Key: ""}

  routers:
    entry:
      rule: PathPrefix(`/`)
      priority: 1
      middlewares: [key, ask-router, drop-key]
    tenant-entry:
      rule: Host(`tenant.example`)
      middlewares: [key, tenant, ask-router, drop-key]
    report:
      parentRefs: [entry, tenant-entry]
      rule: Header(`X-Agent`, `report_agent`)
      service: report
    weather:  # names are percent-encoded UTF-8, and this is 天气
      parentRefs: [entry, tenant-entry]
      rule: Header(`X-Agent`, `%E5%A4%A9%E6%B0%94`)
      service: weather
    default:
      parentRefs: [entry, tenant-entry]
      rule: PathPrefix(`/`)
      priority: 1
      service: general

  services:
    general: {loadBalancer: {servers: [{url: "http://127.0.0.1:8000"}]}}
    report: {loadBalancer: {servers: [{url: "http://127.0.0.1:8001"}]}}
    weather: {loadBalancer: {servers: [{url: "http://127.0.0.1:8002"}]}}
