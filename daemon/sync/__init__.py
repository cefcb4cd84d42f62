"""Results go up over MQTT, and receipts come back."""
