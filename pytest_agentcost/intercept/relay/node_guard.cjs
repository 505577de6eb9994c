// Loaded into Node children. Before a host's name is looked up, the relay is asked whether it may be reached.
const dns = require("node:dns");
const net = require("node:net");

function ask(relay, host, proceed, refuse) {
  let reply = "";
  const socket = net.connect(Number(relay.port), relay.hostname);
  socket.on("data", (data) => (reply += data));
  socket.on("error", () => {}); // with the relay gone, the test run is over
  socket.on("close", () => {
    const { refused } = JSON.parse(reply || "{}");
    if (refused) refuse(Object.assign(new Error(`pytest-agentcost: ${refused}`), { code: "EACCES" }));
    else proceed();
  });
  socket.write(JSON.stringify({ token: relay.password, verb: "check_way_to", arguments: [host] }) + "\n");
}

if (process.env.AGENTCOST_RELAY) {
  const relay = new URL(process.env.AGENTCOST_RELAY);
  dns.lookup = new Proxy(dns.lookup, {
    apply(lookup, self, args) {
      const [host, callback] = [args[0], args[args.length - 1]];
      if (typeof host !== "string" || typeof callback !== "function" || net.isIP(host) || host === "localhost") {
        return lookup.apply(self, args);
      }
      ask(relay, host, () => lookup.apply(self, args), callback);
    },
  });
}
