"""The function that support.yaml calls. A real one would hand all this to a model."""


def reply(message: str, recent: list[dict], earlier: list[dict]) -> str:
    said = [hit["content"] for hit in earlier if hit["speaker"] == "user"]
    if said:
        return f"Thank you. Is this related to what you told us before: {said[0]}"
    return "Thank you, that is noted." if recent else "Thank you for writing to us."
