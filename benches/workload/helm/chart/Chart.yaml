apiVersion: v2
name: bench
version: 1.0.0
