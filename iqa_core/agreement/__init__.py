"""How well raters agree, be they people or models."""
