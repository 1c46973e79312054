"""What the 3.x jar's Spark API cannot take: sparse rows, extra matrix fields and streams.

The jar's DMatrix and Booster can do all this, but only code on an executor can call them, and this
package ships no JVM code. So the calls are written as Catalyst's Invoke, StaticInvoke and
NewInstance expressions, which Spark compiles on the executors. These classes are internal to Spark
and vendors change them, so nothing else builds on them, and no ordinary dense batch comes here.
"""

from sparkxgb._jvm.catalyst.loading import watches
from sparkxgb._jvm.catalyst.scoring import retyped, score

__all__ = ["retyped", "score", "watches"]
