# The proxy, Prometheus and Grafana, on this machine's loopback. See docs/metrics.md.
name: understudy

services:
  understudy:
    build: ..
    environment:
      OPENAI_API_KEY: ${OPENAI_API_KEY:?set it to one key, or several with commas between}
      UNDERSTUDY_CLIENT_KEY: ${UNDERSTUDY_CLIENT_KEY:?set it to the key that your app will send}
      UNDERSTUDY_ADMIN_KEY: ${UNDERSTUDY_ADMIN_KEY:-}
    ports: ["127.0.0.1:4000:4000"]
    volumes:
      - ./proxy.yaml:/etc/understudy/understudy.yaml:ro
      - ledger:/data
    stop_grace_period: 15m15s # longer than the proxy's `drain`
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yaml
      - --storage.tsdb.path=/prometheus
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true" # to view, with no login
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/understudy.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    depends_on: [prometheus]
    restart: unless-stopped

volumes:
  ledger:
  prometheus:
  grafana:
