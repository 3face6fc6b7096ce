"""Adapters to other libraries, one module per library. `import kugiri` imports none of them."""
