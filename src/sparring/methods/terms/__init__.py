"""What can be added to any method's loss: a teacher, EWC, rehearsal or a user's own term."""
