"""What every stage needs: errors, source positions, limits and the cache folder."""
