"""From raw folders to shards, and from shards to network inputs."""
