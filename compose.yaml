# First run: docker compose run --rm gatewarden init
name: gatewarden

services:
  gatewarden:
    build: .
    image: gatewarden
    restart: unless-stopped
    ports:
      # Set BIND_ADDRESS to this host's LAN address to serve other machines.
      - ${BIND_ADDRESS:-127.0.0.1}:3714:3714
    environment:
      GATEWARDEN_PUBLIC_URL: ${GATEWARDEN_PUBLIC_URL:-}
    volumes:
      - data:/data
    read_only: true
    cap_drop: [ALL]
    security_opt: ['no-new-privileges:true']
    # A change that has begun is allowed to end.
    stop_grace_period: 2m

volumes:
  data:
