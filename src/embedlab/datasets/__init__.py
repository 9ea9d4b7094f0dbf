"""From files to graphs, with names kept."""
