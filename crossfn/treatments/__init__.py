"""Variable treatments: any table in, finite numbers out."""
