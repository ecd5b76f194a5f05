"""Models trained on a site's own grades: small networks that run beside the measuring one."""
