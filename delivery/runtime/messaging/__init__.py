"""Chat accounts as notices and operations both need them: their files, their people and their bridges."""
