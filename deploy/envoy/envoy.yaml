# Run it with: envoy -c envoy.yaml
static_resources:
  listeners:
    - address: {socket_address: {address: 127.0.0.1, port_value: 8088}}
      per_connection_buffer_limit_bytes: 16777216  # above max_request_bytes, or Envoy answers 413
      filter_chains:
        - filters:
            - name: http
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: agents
                # A route's timeout would cut a long stream, so each is 0s, and only silence ends one.
                stream_idle_timeout: 300s
                upgrade_configs: [{upgrade_type: websocket}]
                # Before any route is matched, so the client's own header never counts.
                early_header_mutation_extensions:
                  - name: strip
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.http.early_header_mutation.header_mutation.v3.HeaderMutation
                      mutations: [{remove: x-agent}, {remove: x-decision-id}]
                http_filters:
                  - name: ask-router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                      failure_mode_allow: true  # with the router down, the last route takes it
                      clear_route_cache: true
                      with_request_body: {max_request_bytes: 8388608, allow_partial_message: true}
                      allowed_headers: {patterns: [{exact: x-trace-id}]}
                      http_service:
                        # Time for `serve --llm`. The health check is what finds a hung router.
                        server_uri: {uri: "http://router", cluster: router, timeout: 60s}
                        path_prefix: /gateway
                        authorization_request:
                          headers_to_add:
                            - {key: x-reach-key, value: ""}  # one of REACH_API_KEYS, if any are set
                            - {key: x-reach-agents, value: ""}  # the agents that this listener's tenant may reach
                        authorization_response:
                          allowed_upstream_headers: {patterns: [{exact: x-agent}, {exact: x-decision-id}]}
                  - name: forward
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
                route_config:
                  virtual_hosts:
                    - name: agents
                      domains: ["*"]
                      routes:
                        - match: {prefix: /, headers: [{name: x-agent, string_match: {exact: report_agent}}]}
                          route: {cluster: report, timeout: 0s}
                        # Names are percent-encoded UTF-8, and this is 天气.
                        - match: {prefix: /, headers: [{name: x-agent, string_match: {exact: "%E5%A4%A9%E6%B0%94"}}]}
                          route: {cluster: weather, timeout: 0s}
                        - match: {prefix: /}
                          route: {cluster: general, timeout: 0s}
  clusters:  # an address may be a host name
    - name: router
      type: STRICT_DNS
      dns_lookup_family: V4_PREFERRED
      health_checks:
        - http_health_check: {path: /healthz}
          timeout: 2s
          interval: 1s
          no_traffic_interval: 1s
          unhealthy_threshold: 1
          healthy_threshold: 1
      common_lb_config: {healthy_panic_threshold: {value: 0}}  # never ask an unhealthy router
      close_connections_on_host_health_failure: true
      load_assignment:
        cluster_name: router
        endpoints: [{lb_endpoints: [{endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 8080}}}}]}]
    - name: general
      type: STRICT_DNS
      dns_lookup_family: V4_PREFERRED
      load_assignment:
        cluster_name: general
        endpoints: [{lb_endpoints: [{endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 8000}}}}]}]
    - name: report
      type: STRICT_DNS
      dns_lookup_family: V4_PREFERRED
      load_assignment:
        cluster_name: report
        endpoints: [{lb_endpoints: [{endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 8001}}}}]}]
    - name: weather
      type: STRICT_DNS
      dns_lookup_family: V4_PREFERRED
      load_assignment:
        cluster_name: weather
        endpoints: [{lb_endpoints: [{endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 8002}}}}]}]
