// A node-opcua server for tests. It runs in the folder that package uapeer has filled.
const dns = require("dns"), fs = require("fs"), net = require("net"), readline = require("readline");

// On loading, node-opcua would ask the network's name server for this machine's name.
const lookup = dns.lookup;
dns.lookup = (name, ...rest) => (net.isIP(name) ? lookup(name, ...rest) : rest.at(-1)(new Error("no look-ups")));

const ua = require("node-opcua");
const { DataType, StatusCodes, VariantArrayType } = ua;
const settings = JSON.parse(fs.readFileSync("settings.json"));
// Integers past 2^53 are kept as text.
const variables = JSON.parse(fs.readFileSync("variables.json", "utf8").replace(/(?<=[ [])-?\d{16,}/g, '"$&"'));

const halves = (n) => [Number(BigInt.asUintN(64, BigInt(n)) >> 32n), Number(BigInt.asUintN(32, BigInt(n)))];
const convert = {
  Int64: halves,
  UInt64: halves,
  DateTime: (text) => new Date(text),
  ByteString: (text) => Buffer.from(text, "base64"),
  NodeId: ua.coerceNodeId,
  StatusCode: ua.coerceStatusCode,
  QualifiedName: ua.coerceQualifiedName,
  LocalizedText: ua.coerceLocalizedText,
};

function variant({ type, value }) {
  const one = convert[type] ?? ((same) => same), dataType = DataType[type];
  if (!Array.isArray(value)) return { dataType, arrayType: VariantArrayType.Scalar, value: one(value) };
  if (!Array.isArray(value[0])) return { dataType, arrayType: VariantArrayType.Array, value: value.map((v) => one(v)) };
  return { dataType, arrayType: VariantArrayType.Matrix, dimensions: [value.length, value[0].length], value: value.flat().map((v) => one(v)) };
}

async function trustList(rootFolder, trusted) {
  fs.mkdirSync(rootFolder + "/own/private", { recursive: true });
  fs.copyFileSync("server.key", rootFolder + "/own/private/private_key.pem");
  const list = new ua.OPCUACertificateManager({ rootFolder, automaticallyAcceptUnknownCertificate: false, disableFileWatchers: true });
  await list.initialize();
  for (const file of trusted) await list.trustCertificate(fs.readFileSync(file));
  return list;
}

function populate(space) {
  if (settings.Shifted) space.registerNamespace("urn:pipit:other");
  const ns = space.registerNamespace(settings.Namespace);
  const machine = ns.addFolder(space.rootFolder.objects, { nodeId: "s=Machine", browseName: "Machine" });
  const add = (v, organizedBy = machine) => {
    const value = variant(v), valueRank = [-1, 1, 2][value.arrayType];
    const dataType = v.declared ? ua.coerceNodeId(v.declared) : v.type;
    const node = ns.addVariable({ organizedBy, nodeId: v.id, browseName: { name: v.name ?? v.id.slice(2), namespaceIndex: ns.index }, dataType, valueRank, minimumSamplingInterval: 0 });
    node.setValueFromSource(value);
    return node;
  };
  const double = (name, value, folder) => add({ id: "s=" + name, type: "Double", value }, folder);
  variables.forEach((v) => add(v));
  add({ id: "s=Structure", type: "ExtensionObject", declared: 884, value: new ua.Range({ low: 0, high: 1 }) });
  double("Uncertain", 0).setValueFromSource({ dataType: "Double", value: 1.5 }, StatusCodes.UncertainLastUsableValue, new Date("2020-01-02T03:04:05.678Z"));
  const kelvin = { dataType: "ExtensionObject", value: ua.standardUnits.kelvin };
  ns.addVariable({ propertyOf: double("Temperature", 294.15), browseName: { name: "EngineeringUnits", namespaceIndex: 0 }, dataType: "EUInformation" }).setValueFromSource(kelvin);

  const argument = (name, dataType) => ({ name, dataType, valueRank: -1 });
  ns.addMethod(machine, {
    nodeId: "s=Repeat", browseName: "Repeat",
    inputArguments: [argument("text", DataType.String), argument("times", DataType.Byte)], outputArguments: [argument("text", DataType.String)],
  }).bindMethod(async ([text, times], _context) => ({ statusCode: StatusCodes.Good, outputArguments: [{ dataType: "String", value: text.value.repeat(times.value) }] }));

  const folder = ns.addFolder(space.rootFolder.objects, { nodeId: "s=Counters", browseName: "Counters" });
  machine.addReference({ referenceType: "Organizes", nodeId: folder });
  folder.addReference({ referenceType: "Organizes", nodeId: machine }); // a cycle
  const counters = Array.from({ length: settings.Counters }, (_, i) => double("Counter" + i, 0, folder));
  let count = 0;
  const began = performance.now();
  const tick = () => {
    const now = new Date();
    count++;
    for (const counter of counters) counter.setValueFromSource({ dataType: DataType.Double, value: count }, StatusCodes.Good, now);
    setTimeout(tick, Math.max(began + (count * 1000) / settings.Rate - performance.now(), 500 / settings.Rate));
  };
  if (settings.Rate > 0) tick();
  return { add: (name) => double(name, 1), remove: (name) => ns.deleteNode(ns.findNode("s=" + name)) };
}

async function main() {
  ua.Subscription.minimumPublishingInterval = 10;
  ua.Subscription.maxNotificationPerPublishHighLimit = 10000;
  ua.MonitoredItem.minimumSamplingInterval = 0;
  // Report every change, as asyncua does. Sampling by a timer would skip counts on a busy machine.
  ua.Subscription.prototype.adjustSamplingInterval = () => 0;
  const { None, Basic256, Basic256Sha256, Aes128_Sha256_RsaOaep, Aes256_Sha256_RsaPss } = ua.SecurityPolicy;
  const server = new ua.OPCUAServer({
    host: settings.Host, port: settings.Port, hostname: "plc.invalid", registerServerMethod: ua.RegisterServerMethod.HIDDEN,
    serverInfo: { applicationUri: settings.URI }, certificateFile: "server.pem", privateKeyFile: "server.key",
    serverCertificateManager: await trustList("clients", ["client.der"]), userCertificateManager: await trustList("users", ["user.der"]),
    securityPolicies: [None, Basic256, Basic256Sha256, Aes128_Sha256_RsaOaep, Aes256_Sha256_RsaPss],
    userManager: { isValidUser: (name, password) => name === settings.Username && password === settings.Password },
    maxConnectionsPerEndpoint: 200,
    serverCapabilities: {
      maxSessions: 200, minSupportedSampleRate: 0, maxMonitoredItemsPerSubscription: 1e6, maxMonitoredItems: 1e6, maxBrowseContinuationPoints: 1,
      operationLimits: { maxMonitoredItemsPerCall: 100 },
    },
  });
  await server.initialize();
  const commands = {
    ...populate(server.engine.addressSpace),
    trust: (file) => server.serverCertificateManager.trustCertificate(fs.readFileSync(file)),
    sessions() {},
  };
  await server.start();
  console.log("=0");
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [command, argument] = line.split(/ (.*)/);
    await commands[command](argument);
    console.log("=" + server.currentSessionCount);
  }
  process.exit(0);
}

main().catch((error) => { console.error(error); process.exit(1); });
