"""What box and office say to each other over MQTT, and the box's side of it."""
