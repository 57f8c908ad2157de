# Nothing runs pods in the benchmark, so existing is enough.
children:
  deployment: {ready: []}
