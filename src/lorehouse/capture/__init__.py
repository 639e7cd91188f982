"""Taking in what users bring: files, transcripts and exports."""
