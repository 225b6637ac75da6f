// The frame's line to the viewer.

export const { port1: port, port2: viewerPort } = new MessageChannel();
export const report = (text) => port.postMessage({ type: "fault", text });
