"""The adversarial methods: one game, its backbones, and its regularisers."""
