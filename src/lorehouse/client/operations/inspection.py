"""What the inspector shows beyond the other reads."""


class InspectionOperations:
    pass
