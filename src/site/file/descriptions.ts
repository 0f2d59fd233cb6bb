import type { Description } from '../../model/catalogue.ts';

const SAVED = 'id: "saved", or a saved export’s id, reads that in place of the devices, also while they are down.';

/** The resources that stand for a whole site, for `describe`. */
export const WHOLE_SITE: readonly Description[] = [
  {
    name: 'site.file',
    kind: 'settings',
    summary: 'A whole site as one file for any vendor: export it, or apply a template or baseline to sites',
    verbs: ['update'],
    fields: [
      { name: 'network, rule, …', type: 'for each kind of site object, a list of them; settings is one' },
      { name: 'options.prune', type: 'boolean; removes unlisted objects of the listed kinds, and waits for a person' },
      { name: 'options.skip_unsupported', type: 'boolean; leaves out what a site cannot hold' },
      { name: 'options.set_secrets', type: 'boolean; writes secrets to objects that exist' },
      { name: 'options.ports', type: 'the file’s port to the site’s, such as {"ether5": "Switch: Port 8"}' },
    ],
    notes: [
      `read_resource gives it as YAML, ending with what it cannot express. ${SAVED}`,
      'ensure makes each selected site match it. ${NAME} is a site’s variable.',
    ],
  },
  {
    name: 'site.difference',
    kind: 'query',
    summary: 'Compare two sites of any vendors: the objects that differ, and each flow that only one lets through',
    fields: [{ name: 'with', type: 'the other site or controller', required: true }],
    notes: [SAVED],
  },
];
