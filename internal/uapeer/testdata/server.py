"""An asyncua server for tests. It runs in the folder that package uapeer has filled."""

import asyncio, base64, json, sys, time, uuid
from datetime import datetime, timezone
from pathlib import Path

from asyncua import Server, ua
from asyncua.common.utils import ServiceError
from asyncua.crypto import uacrypto
from asyncua.crypto.permission_rules import User, UserRole

settings = json.loads(Path("settings.json").read_bytes())
clients = [Path("client.der").read_bytes()]
CONVERT = {
    "DateTime": datetime.fromisoformat,
    "Guid": uuid.UUID,
    "ByteString": base64.b64decode,
    "XmlElement": ua.XmlElement,
    "NodeId": ua.NodeId.from_string,
    "StatusCode": ua.StatusCode,
    "QualifiedName": ua.QualifiedName.from_string,
    "LocalizedText": ua.LocalizedText,
}


def convert(kind, value):
    if isinstance(value, list):
        return [convert(kind, element) for element in value]
    return CONVERT.get(kind, lambda same: same)(value)


def node_id(text, ns):
    kind, name = text[0], text[2:]
    return ua.NodeId({"s": str, "i": int, "g": uuid.UUID, "b": base64.b64decode}[kind](name), ns)


class Users:
    def get_user(self, iserver, username=None, password=None, certificate=None):
        if username is not None:
            known = (username, password) == (settings["Username"], settings["Password"])
        else:  # an anonymous login comes with the channel's certificate, if there is one
            known = not certificate or certificate in [Path("user.der").read_bytes(), *clients]
        return User(role=UserRole.User) if known else None


async def check_client(certificate, description):
    if uacrypto.der_from_x509(certificate) not in clients:
        raise ServiceError(ua.StatusCodes.BadCertificateUntrusted)


async def count(server, counters):
    began, n = time.monotonic(), 0
    while settings["Rate"] > 0:
        n, now = n + 1, datetime.now(timezone.utc)
        for counter in counters:
            await server.write_attribute_value(counter.nodeid, ua.DataValue(ua.Variant(float(n)), SourceTimestamp=now, ServerTimestamp=now))
        await asyncio.sleep(max(began + n / settings["Rate"] - time.monotonic(), 0.5 / settings["Rate"]))


async def main():
    server = Server(user_manager=Users())
    await server.init()
    await server.set_application_uri(settings["URI"])
    server.set_endpoint(f"opc.tcp://{settings['Host']}:{settings['Port']}")
    await server.load_certificate("server.pem")
    await server.load_private_key("server.key", format="pem")
    server.set_certificate_validator(check_client)
    if settings["Shifted"]:
        await server.register_namespace("urn:pipit:other")
    ns = await server.register_namespace(settings["Namespace"])
    machine = await server.nodes.objects.add_folder(node_id("s=Machine", ns), f"{ns}:Machine")

    async def add(v, folder=machine):
        value = ua.Variant(convert(v["type"], v["value"]), ua.VariantType[v["type"]])
        name = ua.QualifiedName(v.get("name", v["id"][2:]), ns)
        node = await folder.add_variable(node_id(v["id"], ns), name, value, datatype=ua.NodeId(v.get("declared", value.VariantType.value)))
        await node.write_value_rank(len(value.Dimensions or []) or (1 if value.is_array else -1))
        await node.set_writable()
        return node

    async def double(name, value=1.0, folder=machine):
        return await add({"id": "s=" + name, "type": "Double", "value": value}, folder)

    for v in json.loads(Path("variables.json").read_bytes()):
        await add(v)
    await add({"id": "s=Structure", "type": "ExtensionObject", "declared": 884, "value": ua.Range(0, 1)})
    then = datetime.fromisoformat("2020-01-02T03:04:05.678Z")
    await (await double("Uncertain")).write_value(ua.DataValue(ua.Variant(1.5), ua.StatusCode(ua.StatusCodes.UncertainLastUsableValue), then))
    kelvin = ua.EUInformation("http://www.opcfoundation.org/UA/units/un/cefact", int.from_bytes(b"KEL"), ua.LocalizedText("K"))
    await (await double("Temperature", 294.15)).add_property(node_id("s=Units", ns), ua.QualifiedName("EngineeringUnits", 0), kelvin)
    await machine.add_method(
        node_id("s=Repeat", ns), f"{ns}:Repeat", lambda parent, text, times: [ua.Variant(text.Value * times.Value)],
        [ua.VariantType.String, ua.VariantType.Byte], [ua.VariantType.String],
    )
    folder = await server.nodes.objects.add_folder(node_id("s=Counters", ns), f"{ns}:Counters")
    await machine.add_reference(folder, ua.ObjectIds.HasComponent)
    await folder.add_reference(machine, ua.ObjectIds.Organizes)  # a cycle
    counters = [await double(f"Counter{i}", 0.0, folder) for i in range(settings["Counters"])]

    await server.start()
    counting = asyncio.create_task(count(server, counters))
    print("=0", flush=True)
    while line := (await asyncio.to_thread(sys.stdin.readline)).strip().split(maxsplit=1):
        if line[0] == "add":
            await double(line[1])
        elif line[0] == "remove":
            await server.get_node(node_id("s=" + line[1], ns)).delete()
        elif line[0] == "trust":
            clients.append(Path(line[1]).read_bytes())
        print(f"={len(server.iserver._external_sessions)}", flush=True)
    counting.cancel()


asyncio.run(main())
