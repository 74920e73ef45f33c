"""Model providers: wire protocols, routing and prices."""
