# The config that compose.yaml mounts. Pass any variable that you add here through its `environment`.
providers:
  openai: { keys: "${OPENAI_API_KEY}", stream_usage: true }

routes:
  chat:
    targets:
      - openai/gpt-4.1
      - openai/gpt-4.1-mini # a fallback on another provider would outlive more

clients:
  app: { key: "${UNDERSTUDY_CLIENT_KEY}" }

admin_key: "${UNDERSTUDY_ADMIN_KEY:-}" # opens /status

ledger: /data/usage.db

drain: 15m # as long as a request may take, and shorter than compose.yaml's `stop_grace_period`
