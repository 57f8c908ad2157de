# yaml-language-server: $schema=schemas/package.json
# What `yopctl generate` calls the operator, and what its chart and its OLM bundle say about it.
name: @name@
version: 0.1.0
displayName: @kind@ operator
description: An operator for @kind@ resources.

# Whoever has `view`, `edit` or `admin` in a namespace gets it for this operator's kinds too.
aggregateRoles: true

# A public catalog also wants these:
# icon: icon.svg
# maintainers:
#   - {name: Platform team, email: platform@example.com}
# provider: {name: Example, url: "https://example.com"}
# links:
#   - {name: Documentation, url: "https://example.com/docs"}
