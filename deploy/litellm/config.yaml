# Run it with: REACH_ROUTER=http://127.0.0.1:8080 litellm --config config.yaml --host 127.0.0.1 --port 8088
# It also wants LITELLM_MASTER_KEY, which clients send as their bearer.
# Clients ask for the model "auto". Each other model is named like an agent.
model_list:
  - model_name: auto  # answers when the router names no listed agent, or is down
    litellm_params: {model: openai/general, api_base: "http://127.0.0.1:8000/v1", api_key: none}
  - model_name: report_agent
    litellm_params: {model: openai/report, api_base: "http://127.0.0.1:8001/v1", api_key: none}
  - model_name: "%E5%A4%A9%E6%B0%94"  # names are percent-encoded UTF-8, and this is 天气
    litellm_params: {model: openai/weather, api_base: "http://127.0.0.1:8002/v1", api_key: none}

litellm_settings:
  callbacks: reach_hook.hook
