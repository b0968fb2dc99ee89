from typing import final

@final
class Arranged: ...

@final
class Schedule: ...

__pyx_capi__: dict[str, object]
