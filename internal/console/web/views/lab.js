// The buttons with which pipit dev puts a sensor or a provider out of order.
import { post } from '../api.js';
import { act, choice } from '../ui.js';

const options = {
  sensor: [['healthy', 'Healthy'], ['shifted', 'Shift', 'warn'], ['failed', 'Fail', 'bad']],
  provider: [['healthy', 'Healthy'], ['slow', 'Slow', 'warn'], ['stopped', 'Stop', 'bad']],
};

/** lab gives a part's buttons, or nothing if it is not simulated. */
export function lab(page) {
  const conditions = page.poll(() => page.layout.dev && 'lab', 2000);
  const buttons = (part, name, all) => all && Object.hasOwn(all, name) &&
    choice(`Simulate a fault of ${name}`, options[part], all[name], condition => act(async () => {
      conditions.data = await post('lab', { part, name, condition });
      conditions.refresh();
    }));
  return {
    sensor: (machine, name) => machine === conditions.data?.machine && buttons('sensor', name, conditions.data.sensors),
    provider: name => buttons('provider', name, conditions.data?.providers),
  };
}
