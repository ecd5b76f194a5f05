"""An angiography session: its eyes and phases, the best frame of each, and their export."""
