apiVersion: v2
name: weir
description: Runs one app on Weir, an exactly-once stream processor for Kafka
type: application
version: 0.1.0
