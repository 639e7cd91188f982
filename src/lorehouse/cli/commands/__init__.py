"""The commands. Each module imports anything heavy inside its functions, so help is quick."""
