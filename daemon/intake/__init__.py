"""From the inbox to a durable copy in its place in its stream: read early, remove late."""
