apiVersion: v2
name: valkey
description: One Valkey server with a password and no storage.
version: 1.0.0
