name: lorehouse
description: Long-term memory from Lorehouse. It knows the user from the first turn, and loses no turn.
