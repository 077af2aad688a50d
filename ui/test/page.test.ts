import "./format";
import "./timeline";
import "./tables";
