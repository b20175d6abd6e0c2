"""What every layer needs: errors, checked settings, atomic files, threads and progress."""
