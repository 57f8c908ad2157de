apiVersion: v2
name: web
description: A web application with all that a production chart gives it. It is the benchmark's chart of real size.
version: 1.4.2
appVersion: "2.7.0"
kubeVersion: ">=1.25.0-0"
